import docx

from beholder_engine import Converter, Library, read_document
from beholder_engine.document.reader import TextReader
from tests.engine.text.sheets import pdf, show
from tests.support.pages import CATCH, cells, matrix, offer_tiny_helper
from tests.support.printed import MAIL_LINES, mail


def test_markdown_prints_or_writes_the_chosen_pages(run, tmp_path):
    (file := tmp_path / "catch.pdf").write_bytes(pdf(show(40, 200, "Cover"), cells(CATCH)))
    printed = run("markdown", file, "--pages", "2").out
    assert printed.startswith("| Boat | Crates | Price |\n| --- | --- | --- |\n| Anna | 4 | 120.50 |\n")
    assert not run("markdown", file, "--pages", "2", "--out", tmp_path / "a.md").out
    assert (tmp_path / "a.md").read_text(encoding="utf-8") == printed
    run("markdown", file, "--out", tmp_path / "a.docx")
    assert docx.Document(tmp_path / "a.docx").tables[0].cell(1, 0).text == "Anna"
    assert not Library().find(Converter.HELPER_ID).installed


def test_the_helper_is_installed_when_a_formula_needs_it(run, tmp_path, hub, monkeypatch, script):
    offer_tiny_helper(monkeypatch, hub)
    (file := tmp_path / "matrix.pdf").write_bytes(pdf(matrix()))
    assert "matrix.pdf, page 1: 1 formula is given as plain characters" in run("markdown", file, "--no-helper").err
    active = Library().active()
    script.reply("M = 1")
    printed = run("markdown", file)
    assert printed.out == "$$\nM=1\n$$\n" and "Installing Granite Docling" in printed.err
    assert Library().active() == active


def test_a_failed_download_still_gives_the_rest(run, tmp_path, hub, monkeypatch):
    offer_tiny_helper(monkeypatch, hub)
    hub.close()
    (file := tmp_path / "matrix.pdf").write_bytes(pdf(show(40, 250, "Let it be so.") + matrix()))
    printed = run("markdown", file)
    assert printed.out.startswith("Let it be so.") and "plain characters" in printed.err


def test_text_writes_a_searchable_pdf_and_never_over_its_source(run, tmp_path):
    mail().save(file := tmp_path / "mail.png")
    run("text", file, "--out", out := tmp_path / "mail.pdf")
    assert TextReader().layer(read_document(out).picture(1)).text.split() == " ".join(MAIL_LINES).split()
    before = out.read_bytes()
    assert "is being read" in run("text", out, "--out", out, status=2).err and out.read_bytes() == before
    assert "does not exist" in run("markdown", file, "--out", tmp_path / "no" / "a.md", status=2).err


def test_margins_are_kept_and_a_text_layer_is_set_aside_when_asked(run, tmp_path):
    sheets = [show(40, 200, f"The {word} came.") + show(40, 12, "Harbour Board") for word in ("ferry", "post", "rain")]
    (file := tmp_path / "minutes.pdf").write_bytes(pdf(*sheets))
    left = run("markdown", file)
    assert "Harbour" not in left.out and "page 3: Left out as a footer: Harbour Board" in left.err
    assert run("markdown", file, "--keep-margins").out.count("Harbour Board") == 3
    assert '"source": "ocr"' in run("text", file, "--pages", "1", "--ocr", "--json").out
