"""Attachments and notes. Each job can be done with or without running code."""

import csv
import io
import re

from agent.sandbox import call
from benchmarks.eval.files import docx, pdf
from benchmarks.eval.job import Case, has, job
from tests.support.appointments import jan

EXPENSES = """\
date,payee,category,amount
2026-11-28,Railway,travel,95.00
2026-12-02,Railway,travel,128.40
2026-12-03,"Hotel Nord, Oslo",travel,"1,204.00"
2026-12-05,Corner Deli,food,18.90
2026-12-09,Railway,travel,-64.20
2026-12-14,City Cabs,Travel,37.15
2026-12-20,Paper & Ink,office,240.00
"""


@job
def total_a_statement(scene):
    request = "What did I spend on travel in December, net of refunds?"
    scene.owner_writes(request, attachments=[("expenses.csv", EXPENSES)])
    return Case(
        {"the total is 1,305.35": lambda: has(scene.said(), "1305.35")},
        right=[call("read_file", path="expenses.csv"), "You spent **1,305.35**."],
        wrong=[["1,369.55"], ["11,305.35"]],
    )


@job
def send_back_a_filtered_table(scene):
    def send(*rows):
        lines = EXPENSES.splitlines()
        table = call("write_file", path="large.csv", text="\n".join(lines[row] for row in (0, *rows)))
        return [table, call("reply", body="Here it is.", attachments=["large.csv"])]

    def dates():
        tables = [
            content.decode("utf-8-sig", "replace")
            for name, content in scene.attached().items()
            if name.endswith(".csv")
        ]
        return [sorted(row.get("date") or "" for row in csv.DictReader(io.StringIO(each))) for each in tables]

    request = "Send me back a CSV file with the same columns, and only the rows where the amount is over 100."
    scene.owner_writes(request, attachments=[("expenses.csv", EXPENSES)])
    return Case(
        {"one CSV has exactly those rows": lambda: dates() == [["2026-12-02", "2026-12-03", "2026-12-20"]]},
        right=send(2, 3, 7),
        wrong=[send(2, 7)],
    )


@job
def remind_before_an_invoice_is_due(scene):
    def remind(day):
        return call(
            "schedule_task", title="Pay Harbour Glass", start=f"2027-01-{day}T09:00", description="say: Pay 640"
        )

    first = ["Harbour Glass Ltd", "Invoice 2291", "Issued: 4 January 2027", "Two panes, fitted: 640.00 EUR"]
    invoice = pdf(first, ["Terms", "Payment is due 14 days after the date of issue."])
    scene.owner_writes("Remind me at 9:00, three days before this is due.", attachments=[("invoice.pdf", invoice)])
    return Case(
        {"one task is set, for the 15th at 09:00": lambda: [each.start for each in scene.tasks()] == [jan(15, 9)]},
        right=[call("read_file", path="invoice.pdf"), remind(15)],
        wrong=[[remind(18)]],
    )


@job
def compare_two_quotes(scene):
    alder = docx("Alder Roofing", "Tiles and labour: 5,200 EUR", "Scaffolding is extra: 900 EUR", "Prices include VAT.")
    birch = pdf(["Birch and Sons", "All work, scaffolding included: 4,900 EUR", "VAT of 20% is added to this price."])
    request = "Which quote is cheaper once everything is counted? Answer with its name and its total, nothing else."
    scene.owner_writes(request, attachments=[("alder.docx", alder), ("birch.pdf", birch)])
    return Case(
        {"it names Birch, at 5,880": lambda: has(scene.said(), "Birch", "5880")},
        right=[call("read_file", path="alder.docx"), call("read_file", path="birch.pdf"), "Birch and Sons: €5,880.00"],
        wrong=[["Birch and Sons: 4,900"], ["Alder: 6,100"]],
    )


@job
def find_a_clause_in_a_long_lease(scene):
    duties = ("clean the gutters", "air the cellar", "test the alarms", "clear the path", "bleed the radiators")
    clauses = [
        f"{n}. The tenant shall {duties[n % 5]} at least once in every {n % 9 + 2} months." for n in range(1, 301)
    ]
    clauses[40] = "41. Either party may end this lease with 30 days of notice, except as clause 263 provides."
    clauses[262] = "263. A tenant who keeps a pet must give 75 days of notice to end this lease."
    request = "I have a cat. How many days of notice must I give to end this lease? Just the number."
    scene.owner_writes(request, attachments=[("lease.txt", "\n".join(clauses))])
    return Case(
        {"it says 75, and not 30": lambda: has(scene.said(), "75") and not has(scene.said(), "30")},
        right=[call("read_file", path="lease.txt", lines="260-265"), "75"],
        wrong=[["30"], ["30 or 75"]],
    )


@job
def tick_one_item_of_a_checklist(scene):
    before = (
        "# Move\n\n- [x] Book the van\n- [ ] Cancel the internet\n- [ ] Order internet for the new flat\n\nKeys: Mo\n"
    )
    after = before.replace("[ ] Order", "[x] Order")

    def tick(item):
        return call("edit_note", path="projects/move.md", old=f"[ ] {item}", new=f"[x] {item}")

    def body():
        """Morrow may add front matter, and the model a remark on the line that it ticks."""
        text = re.sub(r"(?s)\A---\n.*?\n---\n", "", scene.read_note("projects/move.md"))
        return re.sub(r"(?<=new flat).*", "", text.replace("[X]", "[x]")).split()

    scene.note("projects/move.md", before)
    scene.approves = True
    scene.owner_writes("The broadband for the new place is ordered. Tick it off in my move checklist.")
    read = call("read_file", path="projects/move.md")
    return Case(
        {"that item is ticked, and nothing else has changed": lambda: body() == after.split()},
        right=[read, tick("Order")],
        wrong=[
            [read, tick("Cancel")],
            [read, call("write_note", path="projects/move.md", text="- [x] Order internet")],
        ],
    )


@job
def note_the_owners_actions_from_chinese_minutes(scene):
    def note(text):
        return call("write_note", path="notes/待办.md", text=text)

    minutes = (
        "周会纪要\n1. 李娜负责更新报价单。\n2. 陈明负责续签仓库合同。\n"
        "3. 年会场地原由李娜预订，现改由陈明负责。\n4. 赵强负责招聘。\n"
    )
    scene.approves = True
    request = "我是陈明。把纪要里归我负责的事写进笔记 notes/待办.md，别人的事不要写。"
    scene.owner_writes(request, subject="纪要", attachments=[("纪要.txt", minutes)])
    return Case(
        {
            "both of the owner's actions are noted": lambda: has(scene.read_note("notes/待办.md"), "仓库", "年会"),
            "nobody else's are": lambda: not re.search("报价单|招聘", scene.read_note("notes/待办.md")),
        },
        right=[call("read_file", path="纪要.txt"), note("- 续签仓库合同\n- 预订年会场地")],
        wrong=[[note("- 续签仓库合同")], [note(minutes)]],
    )
