"""Reading photos, video files, streams and cameras."""
