"""Markdown tables, printed a row at a time."""


class Table:
    def __init__(self, *headers: str) -> None:
        self.row(*headers)
        self.row(*["---"] * len(headers))

    def row(self, *cells: object) -> None:
        print("|", " | ".join(map(str, cells)), "|", flush=True)
