"""Which of the regions that a viewer visited was relevant to them (Klami 2010, section 4)."""
