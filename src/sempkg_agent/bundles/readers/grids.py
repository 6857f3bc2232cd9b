"""Writing a table whose cells may be merged as Markdown, with every value under its own heading."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from sempkg_agent.bundles.readers.extracted import as_paragraph, one_line

MAX_HEADER_ROWS = 4


@dataclass(eq=False)
class Cell:
    """A merged cell is the same object in each place that it covers."""

    text: str = ""


Row = Sequence[Cell]


def table_text(rows: Sequence[Row]) -> str:
    return "\n".join(text for _, text in table_lines(rows))


def table_lines(rows: Sequence[Row]) -> Iterator[tuple[int, str]]:
    """Yield the text of each row with the row's position. The header comes as one, with the rule below it."""
    width = max(map(len, rows), default=0)
    start = 0
    while start < len(rows) - 1 and _is_caption(rows[start], width):
        yield start, as_paragraph(one_line(rows[start][0].text)) + "\n"
        start += 1
    body = start + 1
    while body < min(len(rows) - 1, start + MAX_HEADER_ROWS) and _is_subheader(*rows[body - 1 : body + 2]):
        body += 1
    if width:
        columns = zip_longest(*rows[start:body], fillvalue=Cell())
        names = [" ".join(cell.text for cell in dict.fromkeys(column)) for column in columns]
        yield start, f"{_line(names, width)}\n{'|---' * width}|"
    for position, row in enumerate(rows[body:], body):
        if any(cell.text.strip() for cell in row):
            yield position, _line([cell.text for cell in (row[:1] if _is_caption(row, width) else row)], width)


def _is_caption(row: Row, width: int) -> bool:
    return len(row) == width > 1 and row[0] is row[-1]


def _is_subheader(above: Row, row: Row, below: Row) -> bool:
    """Whether `row` divides a merged heading of the row above, and is not itself a row of data."""
    pairs = list(zip(above, row, strict=False))
    divides = any(left[0] is right[0] and left[1] is not right[1] for left, right in pairwise(pairs))
    leaves = [upper is lower or not (upper.text and lower.text) for upper, lower in pairs]
    is_all_groups = all(above.count(cell) > 1 for cell in above)
    if _has_digits(row):
        return divides and any(upper is lower for upper, lower in pairs)
    return divides and (any(leaves) or is_all_groups or _has_digits(below))


def _has_digits(row: Row) -> bool:
    return any(character.isdigit() for cell in row for character in cell.text)


def _line(texts: Sequence[str], width: int) -> str:
    cells = [one_line(text).replace("|", r"\|") for text in texts]
    return f"| {' | '.join([*cells, *[''] * (width - len(cells))])} |"
