"""Training the BiLSTM-CTC recogniser."""
