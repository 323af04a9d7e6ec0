"""The fitting stages: identify, dipoles and peakbag."""
