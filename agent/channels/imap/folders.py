"""Find a server's special folders: by their flag, or by the names that servers without flags give them."""

from typing import Literal, NamedTuple

from imapclient import IMAPClient

INBOX = "INBOX"
MAX_FILING_FOLDERS = 20

Role = Literal["sent", "spam", "archive", "trash", "drafts", "all"]

_SIGNS: dict[Role, tuple[bytes, tuple[str, ...]]] = {
    "sent": (
        b"\\sent",
        (
            *("sent", "sent messages", "sent items", "sent mail", "已发送", "已发送邮件", "已发邮件", "寄件備份"),
            *("gesendet", "gesendete elemente", "envoyés", "éléments envoyés", "enviados", "送信済み"),
        ),
    ),
    "spam": (b"\\junk", ("junk", "spam", "junk e-mail", "junk email", "bulk mail", "垃圾邮件", "垃圾箱")),
    "archive": (b"\\archive", ("archive", "archives", "归档", "存档")),
    "trash": (b"\\trash", ("trash", "deleted messages", "deleted items", "已删除")),
    "drafts": (
        b"\\drafts",
        (
            "drafts",
            "draft",
            "草稿箱",
            "草稿",
            "草稿夹",
            "草稿匣",
            "entwürfe",
            "brouillons",
            "borradores",
            "bozze",
            "rascunhos",
            "concepten",
            "черновики",
            "下書き",
            "임시보관함",
        ),
    ),
    "all": (b"\\all", ()),  # Gmail's All Mail, which is also its archive
}


class _Listed(NamedTuple):
    name: str
    short_name: str
    flags: set[bytes]


def special_folders(client: IMAPClient) -> dict[Role, str]:
    return _roles(_selectable(client))


def folder_names(client: IMAPClient) -> tuple[list[str], dict[Role, str]]:
    """Every folder that can be opened, and the special ones among them."""
    folders = _selectable(client)
    return [each.name for each in folders], _roles(folders)


def filing_folders(client: IMAPClient) -> list[str]:
    """Where received mail may lie outside the inbox: Spam and the archive first, then what a filter may fill."""
    folders = _selectable(client)
    roles = _roles(folders)
    left_out = {INBOX, roles.get("sent"), roles.get("drafts"), roles.get("trash")}
    names = (roles.get("spam"), roles.get("archive"), roles.get("all"), *(each.name for each in folders))
    return [name for name in dict.fromkeys(names) if name and name not in left_out][:MAX_FILING_FOLDERS]


def _selectable(client: IMAPClient) -> list[_Listed]:
    folders = (
        _Listed(name, name.removeprefix(INBOX + (delimiter or b"").decode()).lower(), {flag.lower() for flag in flags})
        for flags, delimiter, name in client.list_folders()
    )
    return [each for each in folders if each.flags.isdisjoint((b"\\noselect", b"\\nonexistent"))]


def _roles(folders: list[_Listed]) -> dict[Role, str]:
    roles = {}
    for role, (flag, names) in _SIGNS.items():
        flagged = [each for each in folders if flag in each.flags]
        if found := flagged or [each for name in names for each in folders if each.short_name == name]:
            roles[role] = found[0].name
    return roles


def create_folder(client: IMAPClient, name: str) -> str:
    """Returns its full name. Some servers keep every folder under a prefix, such as "INBOX."."""
    personal = client.namespace().personal if client.has_capability("NAMESPACE") else None
    full_name = (personal[0][0] if personal else "") + name
    client.create_folder(full_name)
    client.subscribe_folder(full_name)
    return full_name
