"""Find a server's special folders: by their flag, or by the names that servers without flags give them."""

from typing import Literal

from imapclient import IMAPClient

INBOX = "INBOX"

Role = Literal["sent", "spam", "archive", "trash", "drafts", "all"]

_SIGNS: dict[Role, tuple[bytes, tuple[str, ...]]] = {
    "sent": (b"\\sent", ("sent", "sent messages", "sent items", "sent mail", "已发送", "已发送邮件")),
    "spam": (b"\\junk", ("junk", "spam", "junk e-mail", "junk email", "bulk mail", "垃圾邮件", "垃圾箱")),
    "archive": (b"\\archive", ("archive", "archives", "归档", "存档")),
    "trash": (b"\\trash", ("trash", "deleted messages", "deleted items", "已删除")),
    "drafts": (b"\\drafts", ("drafts", "草稿箱")),
    "all": (b"\\all", ()),  # Gmail's All Mail, which is also its archive
}


def special_folders(client: IMAPClient) -> dict[Role, str]:
    by_flag: dict[bytes, str] = {}
    by_name: dict[str, str] = {}
    for flags, delimiter, name in client.list_folders():
        lower_flags = {flag.lower() for flag in flags}
        if lower_flags.isdisjoint((b"\\noselect", b"\\nonexistent")):
            by_flag = dict.fromkeys(lower_flags, name) | by_flag
            by_name.setdefault(name.removeprefix(INBOX + (delimiter or b"").decode()).lower(), name)
    found = {
        role: by_flag.get(flag) or next((by_name[name] for name in names if name in by_name), "")
        for role, (flag, names) in _SIGNS.items()
    }
    return {role: name for role, name in found.items() if name}


def create_folder(client: IMAPClient, name: str) -> str:
    """Returns its full name. Some servers keep every folder under a prefix, such as "INBOX."."""
    personal = client.namespace().personal if client.has_capability("NAMESPACE") else None
    full_name = (personal[0][0] if personal else "") + name
    client.create_folder(full_name)
    client.subscribe_folder(full_name)
    return full_name
