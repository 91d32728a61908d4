"""Runs the Python examples of the manual, and the example notebook."""

import re
import shlex

import nbclient
import nbformat
import pytest


@pytest.mark.parametrize(
    "page", ["docs/python.md", "docs/jax.md", "docs/guide-kernels.md", "README.md"]
)
def test_the_examples_of_a_page_run(root, python, tmp_path, page):
    text = (root / page).read_text()
    (tmp_path / "workloads").symlink_to(root / "workloads")
    blocks = re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    commands = re.findall(r"^python (-m scsim\.jax .*workloads/.*)$", text, re.MULTILINE)
    assert blocks or commands
    for command in commands:
        python(*shlex.split(command, comments=True))
    (tmp_path / "page.py").write_text("\n".join(blocks))
    python("page.py")


def test_the_notebook_ends_with_limits_that_drop_nothing(root, tmp_path):
    notebook = nbformat.read(root / "workloads/python/limits.ipynb", as_version=4)
    # Over files in the temporary folder, so that the kernel opens no port.
    client = nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}})
    kernel = client.create_kernel_manager()
    kernel.transport, kernel.ip = "ipc", str(tmp_path / "kernel")
    client.execute(cleanup_kc=True)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("<svg" in output.get("data", {}).get("text/html", "") for output in outputs)
    assert any("dropped: 0" in output.get("text", "") for output in outputs)
