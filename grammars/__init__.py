"""The Lark grammar of the `.cmt` language, installed as `committee_dsl_grammars`."""
