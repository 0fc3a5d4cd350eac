"""The settings, the clock and what is kept in Redis."""

from datetime import date

from agent.core.clock import Clock, system_clock
from agent.core.pause import Pause
from agent.core.secrets import Redactor
from agent.core.settings import Settings
from agent.core.settings.asked import Asked
from agent.core.state import StateFile
from agent.core.wakeups import Enqueue, leave_to_the_tick
from agent.store.alarms import Alarms
from agent.store.connection import Store
from agent.store.flags import Flags
from agent.store.hooks import HookCalls
from agent.store.install import InstallRecords, LedgerPosition
from agent.store.leases import Leases
from agent.store.ledger import Ledger
from agent.store.mcp_tokens import McpTokens
from agent.store.notices import Notices
from agent.store.progress import Progress
from agent.store.spend import Spend
from agent.store.vitals import Vitals


class StoreParts:
    def __init__(self, settings: Settings, enqueue: Enqueue = leave_to_the_tick, clock: Clock = system_clock) -> None:
        self.settings = settings.following(self._asked, clock)
        self.enqueue = enqueue
        self.clock = clock
        self.state = StateFile(settings.home)
        self.pause = Pause(self.state, clock)
        self.redact = Redactor(settings)
        self.store = Store(settings.redis_url, clock)
        self.flags = Flags(self.store)
        self.leases = Leases(self.store, settings.lease)
        self.ledger = Ledger(self.store, self.leases)
        self.position = LedgerPosition(self.store, self.state)
        self.install_records = InstallRecords(self.store)
        self.progress = Progress(self.store, self.leases)
        self.spend = Spend(self.store, self.leases)
        self.notices = Notices(self.store)
        self.vitals = Vitals(self.store)
        self.hook_calls = HookCalls(settings.home)
        self.mcp_tokens = McpTokens(settings.home)
        self.alarms = Alarms(self.store)

    def _asked(self) -> Asked:
        return self.state.asked()

    @property
    def slots(self) -> int:
        return self.settings.clones.total_slots

    def today(self) -> date:
        return self.settings.date_at(self.clock())
