"""Result writers, drawing and the preview window."""
