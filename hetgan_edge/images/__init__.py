"""Reading and writing photos. Nothing here imports torch."""
