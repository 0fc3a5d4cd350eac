from typing import Any


def unopened_mail(services: Any) -> list[str]:  # shim
    return list(services.inbox("mail").waiting())


def read_and_judge(services: Any, raw: Any) -> Any:  # shim
    mail, verdict, fault = services.mail_filter.read(raw)
    return mail, verdict, fault.words("en") if fault else ""
