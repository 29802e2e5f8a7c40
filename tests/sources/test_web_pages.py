"""HTML and EPUB read as a browser shows them."""

import pytest
from document_makers import make_epub

from hayrick.sources.extraction import extract

PAGES = {
    '<table><tr><td>Fees<td><span style="display: NONE">700</span>3,412</table><p hidden>Draft': "| Fees | 3,412 |",
    "<style>.k, #n {display:none} #m {display:block}</style><p class=k>a<p class=k id=m>b<p id=n>c": "b",
    "<style>@media print {p {display:none}} a:hover {display:none}</style><p><a>seen</a>": "seen",
    '<table><tr><td style="visibility:hidden">1<td>2<tr><td>3<td></table>': "|  | 2 |\n| 3 |  |",
    "<table><tr><td rowspan=2>a<td>b<br>c<tr><td>d</table>": "| a | b c |\n| a | d |",
    "<table>above<form><tr><td>1<td>2</tr></form></table>": "above\n\n| 1 | 2 |",
    "<table><tr><td>menu<td><table><tr><td>1<td>2</table></table>": "menu\n\n| 1 | 2 |",
    "10<sup>6</sup> CO<sub>2</sub> m<span style='vertical-align:super'>3</span> 2<sup>nd</sup>": "10⁶ CO₂ m³ 2nd",
    "<math><mfrac><msqrt><mn>3</mn></msqrt><mn>2</mn></mfrac></math>": r"$\frac{\sqrt{3}}{2}$",
    '<span style="display:none"><math><mi>x</mi></math></span><span aria-hidden=true>x</span>.': "$x$.",
    "<ol start=4 type=i><li>a<li>b<li value=49>c</ol>": "iv. a\nv. b\n\nxlix. c",
    "<style>ol {list-style-type: upper-alpha}</style><ol><li>a<li>b</ol>": "A. a\nB. b",
    "<ol><li>a</li><ul><li>inner</li></ul><div><li>b</li></div></ol>": "1. a\n  • inner\n2. b",
    "<title>Tab</title><h1>a</h1><div>b</div>c<pre>d\n  e</pre>": "a\n\nb\n\nc\n\nd\n  e",
    "Name<input value=Ann><input type=hidden value=x><input type=checkbox checked>": "Name Ann ☒",
    "<select><option>no<option selected>yes</select><del>30</del> a*b_c &lt;i&gt;": "yes ~~30~~ a*b_c <i>",
    "<style>b {text-decoration-line: line-through}</style>Pay <b>30 <i>or</i> 40 </b>45": "Pay ~~30 or 40~~ 45",
    "<table><tr style='text-decoration: line-through'><td>1<td>2<tr><td>3<td>4": "| ~~1~~ | ~~2~~ |\n| 3 | 4 |",
    "<del><p>a</p><ul><li>b</ul></del>c": "~~a~~\n\n• ~~b~~\n\nc",
}


@pytest.mark.parametrize("page", PAGES, ids=range(len(PAGES)))
def test_a_page_reads_as_it_is_shown(tmp_path, page):
    (tmp_path / "a.html").write_text(page, "utf-8")
    assert extract(tmp_path / "a.html", "utf-8") == (PAGES[page], None)


@pytest.mark.parametrize(
    ("page", "flaw"),
    [
        ("<iframe src=b.html></iframe>", "frames"),
        ("<style>p::before {content: counter(n)}</style>", "numbers"),
    ],
)
def test_what_is_not_read_is_named(tmp_path, page, flaw):
    (tmp_path / "a.html").write_text(f"{page}<p>Text.")
    assert flaw in extract(tmp_path / "a.html", "utf-8").flaw


def test_a_book_is_read_under_its_own_style_sheets(tmp_path):
    chapter = '<html><head><title/><link rel="stylesheet" href="s/a.css"/></head><body><p><a id="x"/>10'
    chapter += '<span class="up">6</span><span class="no">7</span></p></body></html>'
    files = {"O/a x.xhtml": chapter, "O/s/a.css": ".up {vertical-align: super} .no {display: none}"}
    assert extract(make_epub(tmp_path / "a.epub", files), "utf-8") == ("Chapitre premier.\n\n10⁶", None)
