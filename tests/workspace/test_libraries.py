"""What scripts/code-libraries.sh installs works inside the confinement."""

import sys
import threading
from types import SimpleNamespace

import pytest
from pypdf import PdfReader

from agent.core.settings.workspace import WorkspaceLimits
from agent.workspace.code import LIBRARIES, CodeRunner
from agent.workspace.folders import Workspaces

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not LIBRARIES.exists(), reason="run scripts/code-libraries.sh"
)
JOB = """
import os, warnings
warnings.filterwarnings("error", "Glyph")
import docx, pandas, pptx
from reportlab.pdfbase import pdfmetrics, ttfonts
from reportlab.pdfgen.canvas import Canvas
table = pandas.DataFrame({"类别": ["餐饮", "交通"], "金额": [30, 12]})
table.to_excel("sum.xlsx")
table.plot.bar(x="类别").figure.savefig("chart.png")
docx.Document().save("a.docx")
pptx.Presentation().save("a.pptx")
pdfmetrics.registerFont(ttfonts.TTFont("cjk", os.environ["CHINESE_FONT"]))
page = Canvas("a.pdf")
page.setFont("cjk", 12)
page.drawString(50, 50, "合计")
page.save()
"""


def test_sheets_charts_and_documents_are_written_in_chinese(tmp_path):
    workspace = Workspaces(tmp_path, 2**24, 100).of(SimpleNamespace(thread=None, root="run"))
    result = CodeRunner(tmp_path, WorkspaceLimits()).run(workspace, JOB, "python", [], threading.Event())
    assert result.job.succeeded, result.job.output
    assert [file.path for file in result.changed] == ["a.docx", "a.pdf", "a.pptx", "chart.png", "sum.xlsx"]
    assert PdfReader(workspace.folder / "a.pdf").pages[0].extract_text().strip() == "合计"
