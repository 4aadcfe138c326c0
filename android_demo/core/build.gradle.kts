plugins {
    `java-library`
    `java-test-fixtures`
}

tasks.withType<JavaCompile>().configureEach { options.release = 11 }

dependencies {
    compileOnly(libs.json) // Android has its own.
    compileOnly(libs.onnxruntime)
    testFixturesImplementation(libs.jna)
    testImplementation(libs.json)
    testImplementation(libs.junit)
    testImplementation(libs.onnxruntime)
}
