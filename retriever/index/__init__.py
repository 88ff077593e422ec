"""Building, updating and opening an index: a catalogue, its engine and its vectors."""
