"""From a picture to its faces: detectors propose ROIs, and locators place the points in them."""
