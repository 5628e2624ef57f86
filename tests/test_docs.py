"""The docs' commands run, their links resolve, and the layout keeps its rules."""

import re

import tiletune


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def test_the_python_example_runs(root, capsys):
    exec(blocks(root / "docs/reference.md", "python")[0], {})
    assert "nearest" in capsys.readouterr().out


def test_the_reference_names_the_whole_public_interface(root):
    reference = (root / "docs/reference.md").read_text()
    assert [name for name in tiletune.__all__ if f"`{name}" not in reference or not getattr(tiletune, name)] == []


def test_links_resolve(root):
    for page in [root / "README.md", *root.glob("docs/**/*.md")]:
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_nothing_outside_an_ops_folder_names_an_operator(root):
    names = re.compile("|".join(rf"\b{op.op}\b" for op in tiletune.ops() if op.vendor))
    sources = [
        path for top in ("autotune", "costmodel", "db", "kernels", "tiling") for path in (root / top).rglob("*.py")
    ]
    assert [path.name for path in sources if "ops" not in path.parts and names.search(path.read_text())] == []


def test_nothing_outside_an_ops_folder_imports_an_operator(root):
    """The declared kinds of kernel are no operators."""
    allowed, imported = ("declared",), []
    for top in ("autotune", "costmodel", "db", "kernels", "tiling"):
        for path in (path for path in (root / top).rglob("*.py") if "ops" not in path.relative_to(root).parts):
            names = re.findall(r"^\s*(?:from|import) [\w.]*\bops\.(\w+)", path.read_text(), re.MULTILINE)
            imported += [(path.name, name) for name in names if name not in allowed]
    assert imported == []


def test_links_name_headings_that_exist(root):
    for page in [root / "README.md", root / "CHANGELOG.md", *root.glob("docs/**/*.md")]:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", page.read_text()):
            headings = re.findall(r"^#+ (.+)", (page.parent / (target or page.name)).read_text(), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert anchor in anchors, f"{page.name} links to {target}#{anchor}"
