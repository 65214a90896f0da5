<?xml version="1.0"?>
<!-- Groups orders by city into sorted HTML tables, and marks up the words of each note. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:output method="html"/>
  <xsl:key name="by-city" match="order" use="@city"/>

  <xsl:template match="/orders">
    <html><body>
      <xsl:for-each select="order[generate-id() = generate-id(key('by-city', @city)[1])]">
        <xsl:sort select="@city"/>
        <xsl:variable name="rows">
          <xsl:apply-templates select="key('by-city', @city)">
            <xsl:sort select="customer"/>
          </xsl:apply-templates>
        </xsl:variable>
        <h2><xsl:value-of select="concat(@city, ': ', string-length($rows))"/></h2>
        <table><xsl:copy-of select="$rows"/></table>
      </xsl:for-each>
    </body></html>
  </xsl:template>

  <xsl:template match="order">
    <tr id="order-{@id}">
      <td><xsl:value-of select="translate(customer, 'aeiou', 'AEIOU')"/></td>
      <td><xsl:value-of select="format-number(sum(item/@price), '#,##0')"/></td>
      <td>
        <xsl:for-each select="item">
          <xsl:sort select="@price" data-type="number"/>
          <a href="/products/{@product}"><xsl:value-of select="@quantity"/></a>
        </xsl:for-each>
      </td>
      <td>
        <xsl:call-template name="words">
          <xsl:with-param name="text" select="concat(substring(note, 1, 60), ' ')"/>
        </xsl:call-template>
      </td>
    </tr>
  </xsl:template>

  <xsl:template name="words">
    <xsl:param name="text"/>
    <xsl:if test="contains($text, ' ')">
      <b><xsl:value-of select="substring-before($text, ' ')"/></b>
      <xsl:call-template name="words">
        <xsl:with-param name="text" select="substring-after($text, ' ')"/>
      </xsl:call-template>
    </xsl:if>
  </xsl:template>
</xsl:stylesheet>
