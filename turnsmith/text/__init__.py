"""What turnsmith knows of language without a model: names, mentions and kinds of utterance."""
