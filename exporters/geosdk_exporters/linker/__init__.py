"""Making the linker's data: its dictionary, and the weights that rank a name's meanings."""
