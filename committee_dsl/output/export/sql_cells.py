"""How each database reads a typed cell as the model does. Translation would not know these differences."""

from dataclasses import dataclass

from committee_dsl.output.export.spellings import replacements
from committee_dsl.terms.column import Column

_DIGITS = "'^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$'"


@dataclass(frozen=True)
class Cells:
    """Templates in one dialect."""

    as_text: str = "CAST({} AS TEXT)"
    # A number in a numeric column, NULL for NaN. By way of its `text`, a 32-bit float means what it shows.
    as_number: str = "{cell}"
    if_digits: str = "TRY_CAST({0} AS DOUBLE)"  # text as a number, NULL for a word
    character: str = "CHR({})"  # by its code point
    compared: str = "{}"
    unicode: str = "'{}'"

    def key(self, cell: str, column: Column) -> str:
        text = self.as_text.format(cell)
        for old, new in replacements(column):
            text = f"REPLACE({text}, {self._literal(old)}, {self._literal(new)})"
        return self.compared.format(f"LOWER(TRIM({text}))")

    def number(self, cell: str, column: Column) -> str:
        text = self.as_text.format(cell)
        if column.kind == "text":
            return self.if_digits.format(f"TRIM({text})")
        if column.flag:  # it may be stored as a Boolean
            text = f"REPLACE(REPLACE({text}, 'true', '1'), 'false', '0')"
        return self.as_number.format(cell=cell, text=text)

    def _literal(self, text: str) -> str:
        if not text.isprintable():
            return self.character.format(ord(text))
        return f"'{text}'" if text.isascii() else self.unicode.format(text)


def _not_nan(value: str, double: str) -> str:
    """These databases take NaN for the greatest number, and for equal to itself."""
    return f"NULLIF(CAST({value} AS {double}), CAST('NaN' AS {double}))"


CELLS = {
    "postgres": Cells(
        as_number=_not_nan("{text}", "DOUBLE PRECISION"),
        if_digits=f"CASE WHEN {{0}} ~ {_DIGITS} THEN CAST({{0}} AS DOUBLE PRECISION) END",
    ),
    "mysql": Cells(
        "CONVERT({} USING utf8mb4)",  # CAST would take the connection's character set
        "CAST({text} AS DOUBLE)",
        f"CASE WHEN {{0}} REGEXP {_DIGITS} THEN CAST({{0}} AS DOUBLE) END",
        "CONVERT(CHAR({} USING utf32) USING utf8mb4)",
        "CAST({} AS BINARY)",  # the usual collation ignores accents
        "_utf8mb4'{}'",
    ),
    # Text that is compared with a number becomes one only if all of it is digits.
    "sqlite": Cells(
        if_digits="CASE WHEN CAST({0} AS REAL) = {0} THEN CAST({0} AS REAL) END", character="CHAR({})"
    ),
    "duckdb": Cells(as_number=_not_nan("{text}", "DOUBLE")),
    "tsql": Cells(
        "CAST({} AS NVARCHAR(4000))",
        "{cell}",
        "TRY_CAST(NULLIF({0}, '') AS FLOAT)",
        "NCHAR({})",
        unicode="N'{}'",
    ),
    "oracle": Cells(
        "TO_CHAR({})",
        "NANVL(CAST({cell} AS BINARY_DOUBLE), NULL)",
        "CAST({0} AS BINARY_DOUBLE DEFAULT NULL ON CONVERSION ERROR)",
        "NCHR({})",
    ),
    "bigquery": Cells("CAST({} AS STRING)", "IF(IS_NAN({cell}), NULL, {cell})", "SAFE_CAST({0} AS FLOAT64)"),
    "snowflake": Cells("CAST({} AS VARCHAR)", _not_nan("{cell}", "DOUBLE")),
    "spark": Cells("CAST({} AS STRING)", _not_nan("{text}", "DOUBLE")),
}
