<?xml version="1.0" encoding="UTF-8"?>
<!-- SPDX-License-Identifier: MIT -->
<!-- Describes the jar to those who depend on it. "make java" builds the jar and fills in the version. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>org.twheel</groupId>
  <artifactId>twheel</artifactId>
  <version>${revision}</version>
  <name>twheel</name>
  <description>A replacement for Netty's HashedWheelTimer, on twheel's timer wheel</description>
  <licenses>
    <license>
      <name>MIT</name>
    </license>
  </licenses>
  <dependencies>
    <dependency>
      <groupId>io.netty</groupId>
      <artifactId>netty-common</artifactId>
      <version>4.1.48.Final</version>
      <!-- The program's own Netty, whichever that is. -->
      <scope>provided</scope>
    </dependency>
  </dependencies>
</project>
