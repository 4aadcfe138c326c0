"""Reading a DNG's sensor values, and writing others in their place."""
