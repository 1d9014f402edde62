"""Fitting, saving, predicting and comparing: the one place that joins the stages."""
