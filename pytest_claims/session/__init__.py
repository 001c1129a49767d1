"""What runs inside pytest: declaring, selecting, judging, falsifying and recording claims."""
