"""The bundled lesson notebooks: execution."""

import nbclient
import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from jupyter_core.utils import run_sync

from detutor.course.catalog import list_lessons
from detutor.course.lesson_renderer import has_runnable_cells

pytestmark = pytest.mark.slow

# It precedes each lesson, so that no lesson can use a name or a method from another.
RESET_CODE = """
import detutor
for name in [name for name, method in detutor.METHODS.items() if method.is_user_defined]:
    del detutor.METHODS[name]
%reset -f
"""


@pytest.fixture(scope="module")
def kernel_manager():
    """One kernel for all lessons, since its imports take longer than most of them."""
    manager = AsyncKernelManager()
    yield manager
    run_sync(manager.shutdown_kernel)(now=True)


@pytest.mark.parametrize(
    "lesson", list(filter(has_runnable_cells, list_lessons())), ids=lambda lesson: lesson.name
)
def test_lesson_has_no_outputs_and_runs_unsolved(lesson, kernel_manager):
    notebook = nbformat.read(lesson.path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert all(not cell.outputs and cell.execution_count is None for cell in code)
    assert "widgets" not in notebook.metadata
    notebook.cells.insert(0, nbformat.v4.new_code_cell(RESET_CODE))
    client = nbclient.NotebookClient(notebook, kernel_manager, store_widget_state=False)
    client.execute()
    client.kc.stop_channels()
    outputs = [output for cell in code for output in cell.outputs]
    assert all(cell.outputs for cell in code[1:])
    assert {output.output_type for output in outputs} <= {"execute_result", "display_data"}
