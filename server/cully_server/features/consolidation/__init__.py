"""Optional: a model turns related episodic notes into facts and procedures that cite them."""
