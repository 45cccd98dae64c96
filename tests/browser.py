"""Headless Chromium, which can reach nothing but the loopback address."""

import os
import shutil
from contextlib import contextmanager

import pytest
from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
DRIVER = shutil.which("chromedriver")
FLAGS = (
    *("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync", "no-proxy-server"),
    *("disable-background-networking", "disable-component-update", "window-size=1280,800"),
    "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
needs_chromium = pytest.mark.skipif(
    not (BROWSER and DRIVER), reason="chromium and chromedriver are not installed"
)


@contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = BROWSER
    for flag in FLAGS:
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # Chromium's sandbox refuses root
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as browser:
        yield browser


def wait(browser, condition):
    """The first true value of `condition()`. Elements come and go while a page loads."""
    waiting = WebDriverWait(browser, 90, ignored_exceptions=[WebDriverException])
    return waiting.until(lambda _: condition())


def find(browser, xpath):
    return wait(browser, lambda: browser.find_element(By.XPATH, xpath))


def click(browser, xpath):
    wait(browser, lambda: browser.find_element(By.XPATH, xpath).click() or True)
