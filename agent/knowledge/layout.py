"""Where things are in a vault, and the notes that a new one starts with."""

GOALS = "goals/annual.md"
PRIORITIES = "goals/weekly.md"
STANDING_ORDERS = "standing-orders.md"
RULES = "rules.md"
OPEN_THREADS = "open-threads.md"
RESEARCH = "pending-research.md"
REVIEWS = "reviews/"
NOTES = "notes/"
PROJECTS = "projects/"
DAYS = "days/"
RECORDS = "morrow/"

TEXT_SUFFIXES = (".md", ".markdown", ".txt", ".csv", ".tsv")

# For each note: its heading, what it is for, and examples.
_STARTERS = {
    "en": {
        GOALS: (
            "Goals for the year",
            "Morrow plans each day from these.",
            "Run a half marathon in October.",
            "Publish one article a month about home energy.",
        ),
        PRIORITIES: (
            "This week's priorities",
            "What matters most in the next few days.",
            "Choose a heat pump installer by Friday.",
        ),
        STANDING_ORDERS: (
            "Standing orders",
            "What Morrow does regularly.",
            "On weekdays at 07:30, mail me a briefing (skill: morning-briefing).",
            "On Sundays at 18:00, review my week (skill: weekly-review).",
        ),
        RULES: (
            "Rules",
            "Every task, answer and plan starts with all of these.",
            "Schedule nothing for me before 08:00.",
            "Give prices in euros.",
        ),
        OPEN_THREADS: (
            "Open threads",
            "What is unfinished, or waits for someone else.",
            "The landlord owes me an answer about the lease.",
        ),
        RESEARCH: (
            "Pending research",
            "Questions for Morrow to look into when a day has room.",
            "Which night trains run to Vienna, and what do they cost?",
        ),
    },
    "zh": {
        GOALS: ("年度目标", "Morrow 根据这些目标安排每一天。", "十月跑完半程马拉松。", "每月发表一篇家庭节能的文章。"),
        PRIORITIES: ("本周重点", "接下来几天最要紧的事。", "周五前选定装修公司。"),
        STANDING_ORDERS: (
            "长期指令",
            "Morrow 定期要做的事。",
            "工作日 07:30 给我发晨间简报（skill: morning-briefing）。",
            "每周日 18:00 做一周回顾（skill: weekly-review）。",
        ),
        RULES: (
            "规则",
            "每个任务、每次回答和每份计划都会先读这些规则。",
            "早上八点前不要给我安排事情。",
            "价格用人民币。",
        ),
        OPEN_THREADS: ("未了事项", "还没做完，或者在等别人的事。", "房东还没有答复续租的事。"),
        RESEARCH: ("待研究的问题", "有空档时让 Morrow 去查的问题。", "上海到成都有哪些夜间火车，票价多少？"),
    },
}
_HOW = {
    "en": "Write yours below this comment, which Morrow ignores. For example:",
    "zh": "请写在这段注释下面，Morrow 不读注释。例如：",
}


def starter_notes(language: str) -> dict[str, str]:
    """The examples are inside comments, so that the planner never takes them for the owner's wishes."""
    language = "zh" if language.lower().startswith("zh") else "en"
    return {
        path: "\n".join((f"# {title}", "", "<!--", purpose, _HOW[language], *(f"- {e}" for e in examples), "-->", ""))
        for path, (title, purpose, *examples) in _STARTERS[language].items()
    }
