class Prover:
    @classmethod
    def of(cls, problem):
        return None
