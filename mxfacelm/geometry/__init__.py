"""ROIs, boxes, point layouts, crops of pictures, head pose and alignment."""
