"""The programs of driver/fused_programs.py: their inputs and answers, and each library's spelling of them."""
