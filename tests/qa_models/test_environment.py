import gc

import pytest

import spansearch


@pytest.mark.parametrize("enabled", [True, False])
def test_reading_leaves_the_collector_as_it_was_even_after_bad_input(files, enabled):
    (gc.enable if enabled else gc.disable)()
    try:
        assert spansearch.read_questions(files.dev[0])
        assert gc.isenabled() == enabled
        with pytest.raises(spansearch.InputError):
            spansearch.read_questions([{"question": "Who?"}])
        assert gc.isenabled() == enabled
    finally:
        gc.enable()
