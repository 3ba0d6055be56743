<?xml version="1.0" encoding="utf-8"?>
<testsuites><testsuite name="pytest" tests="4">
<testcase classname="tests.test_tax.TestRate" name="test_zero[a&amp;b]" file="tests/test_tax.py"/>
<testcase classname="tests.test_tax" name="test_round" file="tests/test_tax.py"><failure message="assert 1 &lt; 0">tax.py:3: in round&#10;E   AssertionError</failure></testcase>
<testcase classname="tests.test_tax" name="test_later"><skipped message="later"/></testcase>
<testcase classname="" name="tests.test_io" file="tests/test_io.py"><error message="collection failure">ImportError: é</error></testcase>
</testsuite></testsuites>
