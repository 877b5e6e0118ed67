import sys


def runs_no_python(function, *args, **kwargs):
    """Whether a call is served without tracing, or any other Python code."""
    frames = []
    sys.setprofile(lambda frame, event, _: event == "call" and frames.append(frame))
    try:
        function(*args, **kwargs)
    finally:
        sys.setprofile(None)
    return not frames
