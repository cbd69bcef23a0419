import threading

from qa_models import console


def test_a_log_hears_from_the_innermost_block_while_the_program_is_busy(monkeypatch, capsys):
    monkeypatch.setattr(console, "HEARTBEAT_SECONDS", 0.01)
    threads, heard = (
        threading.active_count(),
        {"outer": threading.Event(), "inner": threading.Event()},
    )

    def status(name):
        return lambda: heard[name].set() or name

    with console.heartbeat(status("outer")):
        with console.heartbeat(status("inner")):
            assert heard["inner"].wait(60)
        heard["outer"].clear()
        assert heard["outer"].wait(60)
    assert set(capsys.readouterr().err.splitlines()) == {"inner", "outer"}
    assert threading.active_count() == threads
