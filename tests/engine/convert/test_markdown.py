from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from beholder_engine import Block, Span, to_markdown

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"ab1 *_`[]()<>!#-+=|\\~&;:.$\n", "http://x.example", "](", "amp", "1. ", "<b>"]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join).filter(str.strip)
BOX = (0, 0, 1, 1)


def parsed(*blocks):
    """The kinds of block, and each one's text, as a Markdown reader sees them."""
    tokens = PARSER.parse("".join(to_markdown(blocks)))
    inline = [token.children for token in tokens if token.type == "inline"]
    kinds = {child.type.removesuffix("_open").removesuffix("_close") for children in inline for child in children}
    assert kinds <= {"text", "hardbreak", "strong", "em"}
    texts = ["".join(child.content for child in children) for children in inline]
    return [token.tag for token in tokens if token.nesting == 1], [squeezed(text) for text in texts]


def squeezed(text):
    return "".join(text.split())


@settings(max_examples=150)
@given(st.lists(st.builds(Span, TEXTS, st.sampled_from(["plain", "bold", "italic"])), min_size=1, max_size=3))
def test_printed_text_never_becomes_markup(spans):
    block = Block(kind="paragraph", box=BOX, spans=tuple(spans))
    assert parsed(block) == (["p"], [squeezed(block.text)])


@given(TEXTS)
def test_nor_does_it_in_a_cell_a_heading_or_an_item(text):
    table = Block(kind="table", box=BOX, rows=(("a", "b"), (text, "c")))
    assert parsed(table)[1] == ["a", "b", squeezed(text), "c"]
    assert parsed(Block(kind="heading", box=BOX, spans=(Span(text),), level=2)) == (["h2"], [squeezed(text)])
    assert parsed(Block(kind="item", box=BOX, spans=(Span(text),))) == (["ul", "li", "p"], [squeezed(text)])


def test_ordinary_text_is_left_readable_and_dollars_open_no_formula():
    def written(*spans):
        return "".join(to_markdown([Block(kind="paragraph", box=BOX, spans=spans)])).strip()

    plain = "See [3], snake_case, 2 * 3 < 7 & $5 or $10."
    assert written(Span(plain)) == plain
    assert written(Span("$a$ costs "), Span("x", "math")) == r"\$a\$ costs $x$"


def test_a_listing_cannot_close_its_own_fence():
    (token,) = PARSER.parse("".join(to_markdown([Block(kind="code", box=BOX, spans=(Span("```\n<b>", "code"),))])))
    assert token.content == "```\n<b>\n"
