"""Reports, and the exception that carries one."""

import html
import json
from typing import TYPE_CHECKING, Any

from scsim import _library

if TYPE_CHECKING:
    import pandas as pd

_FORMAT = 1
_EXIT_CODES = {"io_error": 1, "bad_input": 2, "spmem_overflow": 3, "limit_exceeded": 4, "fault": 5}


class Report(dict[str, Any]):
    """The report that `--json` writes. It prints as the summary, and a notebook shows its page."""

    text: str = ""
    """The summary that the command prints."""
    html: str | None = None
    """The page that `--html` writes, if the command has one."""
    exit_code: int = 0
    _tables: str = "{}"

    def __repr__(self) -> str:
        refusal = f"error: {self['error']['message']}" if "error" in self else ""
        return "\n".join(part for part in (self.text.rstrip("\n"), refusal) if part)

    def _repr_html_(self) -> str:
        if self.html is None:
            return f"<pre>{html.escape(repr(self))}</pre>"
        # The frame keeps the page's styles away from the notebook's.
        page = self.html.replace("&", "&amp;").replace('"', "&quot;")
        return f'<iframe sandbox style="width:100%;height:720px;border:0" srcdoc="{page}"></iframe>'

    @property
    def tables(self) -> list[str]:
        """The names that `to_pandas` takes."""
        lists = [key for key, value in self.items() if _is_table(value)]
        return lists + [name for name in json.loads(self._tables) if name not in lists]

    def to_pandas(self, name: str | None = None) -> "pd.DataFrame":
        """One of `tables` as a DataFrame: by default a sweep's points, or else the stacks."""
        import pandas as pd

        name = name or ("points" if "points" in self else "stacks")
        if name not in self.tables:
            raise KeyError(f"this report has no table {name!r}; it has {', '.join(self.tables)}")
        if _is_table(self.get(name)):
            return pd.json_normalize(self[name])
        table = json.loads(self._tables)[name]
        return pd.DataFrame(table["rows"], columns=table["columns"])

    def apply(self, specs: Any) -> list[list[str]]:
        """Sets the recommended limits on JAX FeatureSpecs or keras-rs FeatureConfigs, in place.

        FeatureSpecs that are not stacked yet are stacked as in this report. Returns the stacks of
        several tables, which keras-rs's DistributedEmbedding takes as `table_stacking`.
        """
        from scsim import _apply

        return _apply.apply(self, specs)


def _is_table(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


class Error(Exception):
    """A refusal. `status` is that of the report, such as "spmem_overflow"."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report
        self.status: str = report["status"]

    def __str__(self) -> str:
        return str(self.report["error"]["message"])


class ReportWarning(UserWarning):
    """One of a report's `warnings`."""


def refusal(status: str, message: str) -> Error:
    """A refusal of something that never reached the library."""
    report = Report(format=_FORMAT, status=status, warnings=[], error={"message": message})
    report.exit_code = _EXIT_CODES[status]
    return Error(report)


def bad_input(message: str) -> Error:
    return refusal("bad_input", message)


def take(pointer: int) -> Report:
    """Copies a ScsimReport, and frees it."""
    library = _library.load()
    report = Report(json.loads(library.scsim_json(pointer).decode(errors="replace")))
    report.text = library.scsim_text(pointer).decode(errors="replace")
    page = library.scsim_html(pointer)
    report.html = page and page.decode(errors="replace")
    report.exit_code = library.scsim_exit_code(pointer)
    report._tables = library.scsim_tables(pointer).decode(errors="replace")
    library.scsim_free(pointer)
    return report
