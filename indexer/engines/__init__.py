"""The two search engines, behind one interface."""
