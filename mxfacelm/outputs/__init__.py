"""Writers for results, drawing, and the preview window. `formats` lists the writers."""
