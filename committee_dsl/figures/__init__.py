"""What is counted of a rule's decisions and risks, and the records that keep it."""
