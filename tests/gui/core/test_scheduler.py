"""Tests of the refresh scheduler."""

from PySide6.QtCore import QObject, QTimer

from sevgui.gui.core import scheduler


def test_callback_scheduled_twice_runs_once_and_in_order(qtbot):
    owner = QObject()
    calls = []
    refresh_scheduler = scheduler.RefreshScheduler(owner)

    def first_callback():
        return calls.append(1)

    def second_callback():
        return calls.append(2)

    for callback in (first_callback, second_callback, first_callback):
        refresh_scheduler.schedule_callback(callback)
    assert not calls
    qtbot.waitUntil(lambda: not refresh_scheduler.is_busy)
    assert calls == [1, 2]


def test_events_are_processed_between_slow_callbacks(qtbot, monkeypatch):
    owner = QObject()
    calls = []
    clock = [1.0]
    monkeypatch.setattr(scheduler, "perf_counter", lambda: clock[0])
    refresh_scheduler = scheduler.RefreshScheduler(owner)

    def run_slow_callback():
        clock[0] += 1
        calls.append("long")
        QTimer.singleShot(0, lambda: calls.append("event"))

    refresh_scheduler.schedule_callback(run_slow_callback)
    refresh_scheduler.schedule_callback(lambda: calls.append("next"))
    qtbot.waitUntil(lambda: len(calls) == 3)
    assert calls == ["long", "event", "next"]
