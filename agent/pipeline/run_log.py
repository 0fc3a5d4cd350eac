"""Write an ended run's answer and log row to the vault. Each step is safe to repeat."""

from agent.agenda.task import Task
from agent.core.log import log_and_continue
from agent.core.run import Run
from agent.core.settings import Settings
from agent.knowledge.records import Records, Row
from agent.pipeline.sensors import FollowUpSensor
from agent.store.ledger import Ledger
from agent.store.progress import Progress
from agent.text.strings import shorten

_KEPT_RESULT = 1000  # the vault has the whole answer


class RunLog:
    def __init__(
        self, records: Records, sensor: FollowUpSensor, ledger: Ledger, progress: Progress, settings: Settings
    ) -> None:
        self._records = records
        self._sensor = sensor
        self._ledger = ledger
        self._progress = progress
        self._settings = settings

    def write(self, run: Run, task: Task | None) -> Run:
        """Returns the run with the sensor's verdict. A vault that cannot be written must not hold up the stamp."""
        if run.sensor:
            return run
        verdict = self._sensor.check(run, task)
        self._ledger.note(run.id, lambda current: current.record_sensor(verdict))
        run = run.record_sensor(verdict)
        with log_and_continue("writing the log", run=run.id):
            self._records.write_row(self._row(run, self._write_answer(run)))
        return run

    def close(self, run: Run) -> None:
        """Mark the run settled. Raises while the vault lacks its answer or its row, so the ledger keeps both."""
        note = self._write_answer(run)
        if not self._records.has_row(run.id, run.ended or run.due):
            run = run.record_sensor("remediated:log")
            self._records.write_row(self._row(run, note))
        self._progress.drop_checkpoints(run.id)
        excerpt = shorten(run.result, _KEPT_RESULT)
        self._ledger.note(run.id, lambda it: it.record_sensor(run.sensor).record_answer(excerpt, note).settle())

    def close_unlogged(self, run: Run) -> None:
        """A dry run leaves nothing in the vault, so the ledger keeps its whole answer."""
        self._progress.drop_checkpoints(run.id)
        self._ledger.note(run.id, Run.settle)

    def _write_answer(self, run: Run) -> str:
        return self._records.write_answer(run.id, run.title, run.result, run.ended or run.due) if run.result else ""

    def _row(self, run: Run, note: str) -> Row:
        error = self._settings.translate(run.error_reason) if run.error_reason else ""
        when = run.ended or run.due
        return Row(run.id, when, run.title, run.trigger, run.duration_ms, run.outcome or "", error, run.sensor, note)
