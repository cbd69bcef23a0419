"""A benchmark's table, as the docs hold it."""

from collections.abc import Iterable, Sequence

from qa_models.console import markdown_table, say


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A row can take minutes, so each is also shown as progress."""
    done = []
    for row in rows:
        say("; ".join(row))
        done.append(row)
    print(markdown_table(headings, done))
