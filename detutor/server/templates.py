"""Registration of detutor's Voilà template, and caching of its compiled form."""

import os
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import jinja2
from voila import handler, notebook_renderer
from voila.exporter import VoilaExporter
from voila.utils import get_page_config

JUPYTER_DIRECTORY = Path(__file__).with_name("jupyter")
class_address: ContextVar[str | None] = ContextVar("class address", default=None)
_bytecode_by_key: dict[str, bytes] = {}
_html_by_markdown: dict[str, str] = {}
_page_config: dict[str, Any] = {}


def install_template() -> None:
    paths = [str(JUPYTER_DIRECTORY), os.environ.get("JUPYTER_PATH", "")]
    os.environ["JUPYTER_PATH"] = os.pathsep.join(filter(None, paths))
    notebook_renderer.VoilaExporter = _CachingExporter  # Voilà has no setting for this
    handler.get_page_config = _get_page_config


def _get_page_config(**arguments: Any) -> dict[str, Any]:
    """Read the installed extensions once. Voilà copies the result before it changes it."""
    if not _page_config:
        _page_config.update(get_page_config(**arguments))
    return _page_config


class _CachingExporter(VoilaExporter):
    """Caches template bytecode and Markdown, which Voilà would compile for every request."""

    @jinja2.pass_context
    def markdown2html(self, context: Any, source: str) -> str:
        """A lesson's images are inlined in `source`, so it alone determines the HTML."""
        if source not in _html_by_markdown:
            _html_by_markdown[source] = super().markdown2html(context, source)
        return _html_by_markdown[source]

    def _create_environment(self) -> jinja2.Environment:
        environment = super()._create_environment()
        environment.bytecode_cache = _MemoryBytecodeCache()
        environment.globals["class_address"] = class_address.get
        return environment


class _MemoryBytecodeCache(jinja2.BytecodeCache):
    def load_bytecode(self, bucket: Any) -> None:
        bucket.bytecode_from_string(_bytecode_by_key.get(bucket.key, b""))

    def dump_bytecode(self, bucket: Any) -> None:
        _bytecode_by_key[bucket.key] = bucket.bytecode_to_string()
