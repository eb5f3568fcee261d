"""Face detectors and landmark locators, each kind behind one small protocol."""
