"""The page in a notebook."""

from typing import Any

import anywidget
import numpy as np
import traitlets
from numpy.typing import NDArray

from levelvote._page.front_end import SOURCES
from levelvote._page.session import Session


class LabelWidget(anywidget.AnyWidget):
    """What `levelvote.label` returns. Its properties wait for a vote that is under way."""

    _esm = SOURCES["widget.js"]
    _css = SOURCES["layout.css"] + SOURCES["parts.css"]
    _modules = traitlets.Dict().tag(sync=True)

    def __init__(self, session: Session) -> None:
        super().__init__(_modules={n: text for n, text in SOURCES.items() if n.endswith(".js")})
        self._session = session
        self.on_msg(self._answer)

    @property
    def model(self) -> Any:
        """The classifier with all the labels so far."""
        return self._session.current_vote().model

    @property
    def labels(self) -> NDArray[np.object_]:
        """The label of each row, or None."""
        return self._session.labels.y()

    @property
    def report(self) -> Any:
        """The audit's report, or None until it has one."""
        return self._session.audit and self._session.audit.report

    def _answer(self, _: object, message: dict[str, Any], __: object) -> None:
        reply = {"id": message["id"]}
        try:
            result = self._session.call(message["name"], message["body"])
        except Exception as error:  # no cell is running, so only the page can show it
            self.send(reply | {"error": str(error) or repr(error)})
        else:
            if isinstance(result, bytes):
                self.send(reply, [result])
            else:
                self.send(reply | {"result": result})
