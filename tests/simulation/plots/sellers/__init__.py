"""Plots about running a marketplace: controls, funds, runs, and money outside the providers."""

from tests.simulation.plots.sellers import controls, funds, outside, restores, runs

MODULES = (controls, funds, runs, outside, restores)
