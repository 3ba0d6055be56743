<testsuites><testsuite name="src/tax.test.ts">
<testcase classname="src/tax.test.ts" name="tax &gt; rounds"><failure message="expected 1" type="AssertionError"><![CDATA[AssertionError: expected 1
 ❯ src/tax.test.ts:4:3]]></failure></testcase>
</testsuite></testsuites>
