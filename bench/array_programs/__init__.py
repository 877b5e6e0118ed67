"""The programs of the array libraries, which run a function in shapejit's text form. See driver/worker.py."""
